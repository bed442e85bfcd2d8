// The daemon's health, as the commands that show it ask for it.
import { isObject, type JsonObject } from '../../protocol/api/json-object.js';
import type { HealthReport } from '../../protocol/api/web-port.js';
import type { WebQuestion } from './web-client.js';

export const HEALTH: WebQuestion<HealthReport> = {
  method: 'GET',
  path: '/v1/health',
  subject: 'health report',
  timeoutMs: 15_000,
  isReply: (body): body is JsonObject & HealthReport =>
    Array.isArray(body.problems) && body.problems.every(isProblem) && body.healthy === (body.problems.length === 0),
};

function isProblem(problem: unknown): boolean {
  return isObject(problem) && typeof problem.code === 'string' && typeof problem.message === 'string';
}
