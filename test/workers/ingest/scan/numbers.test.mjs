import t from 'tap';
import { NEEDS_SCANNER } from '../../../support/scanner.mjs';
import { checkNumbers, checkTexts } from '../../../support/twin/numbers.mjs';

t.test('the scanner reads long numbers and near-ties to the bit', NEEDS_SCANNER, async (t) => {
  t.equal(checkNumbers(1, 60_000), 0, 'and none needs the parser');
});

t.test('the scanner reads the numbers at the edges of its shortcuts', NEEDS_SCANNER, async (t) => {
  const edges = [0n, 10n ** 9n, 2n ** 31n, 2n ** 32n, 2n ** 53n, 2n ** 54n, 10n ** 18n, 2n ** 63n, 2n ** 64n];
  const wholes = edges.flatMap((edge) => [-3n, -2n, -1n, 0n, 1n, 2n, 3n].map((step) => `${edge + step}`));
  const exponents = ['', 'e0', 'e1', 'e-1', 'e22', 'e23', 'e-22', 'e-23', 'e-324', 'e-4294967297'];
  const others = ['-0', '0e999999999999', '2.4703282292062327e-324', '2.4703282292062328e-324'];
  const long = [`0.${'0'.repeat(400)}1e401`, `1${'0'.repeat(400)}e-400`, `9007199254740993.${'0'.repeat(400)}1`];
  t.equal(
    checkTexts([...wholes.flatMap((whole) => exponents.map((exponent) => whole + exponent)), ...others, ...long]),
    0,
  );
});
