const SECRET_VALUE =
  /\b((?:sig|code|[\w-]*(?:token|secret|password|(?:account|access|api)[_-]?key))=|Bearer )[\w.~+/%=-]{8,}/gi;
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)[^\s/@]+@/g;

/** Masks what looks like a credential in text from outside, such as a signed address in an error or a log. */
export function redact(text: string): string {
  return text.replace(SECRET_VALUE, '$1***').replace(URL_PASSWORD, '$1***@');
}
