const { discount } = require('./shop.js');

describe('shop', () => {
  it('small', () => {
    expect(discount(100, 10)).toBe(10);
    expect(() => JSON.parse('{')).toThrow();
  });

  it('big', () => {
    const got = discount(300, 25);
    expect(got).toBe(75); // @assert
    expect(got).toBe(76);
  });

  it('later', () => {
    pending('not yet');
  });

  it('slow', async () => {
    const step = 2;
    await new Promise((resolve) => setTimeout(resolve, 2000, step)); // @timeout
  }, 100);
});
