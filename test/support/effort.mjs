/** How much of a repeated test to run: the `usual` amount, or the `long` one under `npm run test:long`. */
export const effort = (usual, long) => (process.env.TEST_LONG ? long : usual);
