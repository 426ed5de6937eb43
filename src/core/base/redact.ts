const SECRET_VALUE =
  /((?:\bsig|\bcode|token|secret|password|(?:account|access|api)[_-]?key)=|\bBearer )[\w.~+/%=-]{8,}/gi;
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)[^\s/@]+@/g;

/** Masks what looks like a credential in text from outside, such as a signed address in an error or a log. */
export function redact(text: string): string {
  return text.replace(SECRET_VALUE, '$1***').replace(URL_PASSWORD, '$1***@');
}
