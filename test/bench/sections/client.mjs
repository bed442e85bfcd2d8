export { run } from '../client.mjs';

export const about = "The client's mark, against prom-client and hot-shots";
