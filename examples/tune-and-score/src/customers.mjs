// Made-up customers. Most of those whose risk is above 0.55 leave.
export const customers = Array.from({ length: 300 }, (_, id) => {
  const risk = ((id * 37) % 100) / 100;
  return { id, risk, hasLeft: risk > 0.55 !== (id % 17 === 0) };
});
