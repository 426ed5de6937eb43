// `#dashboard`, which scripts/dashboard.mjs makes of src/dashboard. As a module, it goes wherever a bundler takes the app.

export const html: string;
/** The content security policy, which allows that page's own script and style by their hashes. */
export const policy: string;
