export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function quantile(values, fraction) {
  return Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

export function median(values) {
  return quantile(values, 0.5);
}

export function logNormal(random, median, sigma) {
  return median * Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
}

/** Returns a function that draws from 0 to `count` - 1, the k-th with a chance in proportion to 1/k. */
export function zipf(random, count) {
  let total = 0;
  const bounds = Float64Array.from({ length: count }, (_, rank) => (total += 1 / (rank + 1)));
  return () => {
    const point = random() * total;
    let [low, high] = [0, count - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (bounds[middle] < point) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

export function variance(values) {
  const mean = sum(values) / values.length;
  return sum(values.map((value) => (value - mean) ** 2)) / values.length;
}
