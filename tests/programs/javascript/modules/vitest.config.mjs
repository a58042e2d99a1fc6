export default { cacheDir: ".cache", test: { globals: true } };
