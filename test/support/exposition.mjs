const SAMPLE = /^([a-zA-Z_:][\w:]*)(?:\{(.*)\})? (\S+)$/s;
const LABEL = /\w+="(?:[^"\\]|\\.)*"/gs;

/** Reads a text scrape as `{ 'name{sorted labels}': value }`. */
export function parseScrape(text) {
  const samples = {};
  for (const line of text.split('\n')) {
    if (line === '' || line[0] === '#') continue;
    const [, name, labels, value] = SAMPLE.exec(line) ?? [];
    if (!name) throw new Error(`not a sample: ${line}`);
    const nameOf = (label) => label.slice(0, label.indexOf('='));
    const sorted = labels?.match(LABEL).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
    const key = sorted ? `${name}{${sorted}}` : name;
    if (Object.hasOwn(samples, key)) throw new Error(`exposed twice: ${key}`);
    samples[key] = Number(value.replace('Inf', 'Infinity'));
  }
  return samples;
}

/** The samples that clients made. */
export function clientSamples(samples) {
  return Object.fromEntries(Object.entries(samples).filter(([key]) => !/^(meterd|process)_/.test(key)));
}

/** The sum over all labels of one metric. */
export function total(samples, name) {
  let sum = 0;
  for (const key in samples) if (key === name || key.startsWith(`${name}{`)) sum += samples[key];
  return sum;
}
