exports.twice = (n) => (n % 13) * 2;
exports.label = () => 'sizes';
