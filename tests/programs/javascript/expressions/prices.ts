export function net(gross: number, rate: number): number {
  const tax: number = gross * rate; // @tax
  return gross - tax;
}
