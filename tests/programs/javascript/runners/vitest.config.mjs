export default { cacheDir: ".cache", test: { include: ["vitest.check.ts"] } };
