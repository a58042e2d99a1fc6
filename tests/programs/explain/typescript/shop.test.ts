import { describe, expect, it } from 'vitest';
import { checkout } from './shop.ts';

describe('shop', () => {
  it('no discount', () => {
    expect(checkout(100, 0, 1)).toBe(105);
  });

  it('big discount threshold', () => {
    expect(checkout(100, 19, 1)).toBe(86);
  });

  it('big discount', () => {
    const small = checkout(100, 10, 1);
    const got = checkout(300, 25, 1);
    expect([small, got]).toEqual([95, 230]); // @assert
  });

  it('small discount', () => {
    expect(checkout(200, 5, 1)).toBe(195);
  });
});
