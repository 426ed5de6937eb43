/** The system's code for an error, such as `ENOENT`. Empty for any other error. */
export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? '';
