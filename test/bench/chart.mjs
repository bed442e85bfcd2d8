import { figure } from './report.mjs';

const [WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT] = [720, 160, 480, 22];

/** Draws groups of bars as SVG. Each group has its own scale, from zero. */
export function chart(title, groups) {
  const text = (x, y, content, style = '') => `<text x="${x}" y="${y}" ${style}>${content}</text>`;
  const parts = [text(16, 28, title, 'font-size="16" font-weight="bold"')];
  let y = 36;
  for (const group of groups) {
    parts.push(text(16, (y += ROW_HEIGHT + 8), group.title, 'font-weight="bold"'));
    const longest = Math.max(...group.bars.map(({ value }) => value));
    for (const { name, value } of group.bars.toSorted((a, b) => a.value - b.value)) {
      const [width, fill] = [Math.ceil((BAR_WIDTH * value) / longest), name === 'meterd' ? '#0b6bcb' : '#a8b1bb'];
      y += ROW_HEIGHT;
      parts.push(
        text(LABEL_WIDTH - 8, y, name, 'text-anchor="end"'),
        `<rect x="${LABEL_WIDTH}" y="${y - 13}" width="${width}" height="17" fill="${fill}"/>`,
        text(LABEL_WIDTH + width + 6, y, figure(value)),
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + 20}" viewBox="0 0 ${WIDTH} ${y + 20}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="sans-serif" font-size="13" fill="#1c2128">
<title>${title}</title>
<rect width="100%" height="100%" fill="#fff"/>
${parts.join('\n')}
</svg>\n`;
}
