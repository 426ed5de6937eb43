/** The cluster that a reference or an id names. Undefined for serverless compute. */
export function computeName(compute: string | undefined): string | undefined {
  const name = compute?.replace(/^.*[:/]/, '');
  return name === 'serverless' ? undefined : name;
}
