import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '../../protocol/api/problem.js';
import type { WebSecurity } from './security.js';

export type AuthResult = 'allowed' | 'denied' | 'busy';

const MAX_WAITING_CHECKS = 8;
const MAX_REMEMBERED = 1024;
/** After a wrong password, checks pause this many times as long as bcrypt ran, so guessing gets a tenth of a thread. */
const REST_PER_WORK = 9;
/** A check that cannot begin within this time is answered `busy`. */
const MAX_WAIT_MS = 3000;

/** Decides whether a request's `Authorization` header lets it in. Each thread has its own. */
export class Authenticator {
  readonly required: boolean;
  /** The value of `WWW-Authenticate` for a 401. */
  readonly challenge: string;

  /** Secrets are compared and remembered only as digests under this key, so no timing tells anything about them. */
  private readonly key = randomBytes(32);
  private readonly tokenDigest: Buffer | undefined;
  private readonly users: Map<string, string>;
  /** Results are cached in two sets, so that wrong passwords cannot push out the right ones. */
  private readonly remembered = { allowed: new Set<string>(), denied: new Set<string>() };
  private readonly waiting = new Map<string, Promise<AuthResult>>();
  private lastCheck: Promise<unknown> = Promise.resolve();
  private restUntilMs = 0;

  constructor(security: WebSecurity, token: string) {
    this.users = new Map(Object.entries(security.users));
    this.tokenDigest = token ? this.digest(token) : undefined;
    const schemes = [this.users.size > 0 && 'Basic realm="meterd", charset="UTF-8"', token && 'Bearer realm="meterd"'];
    this.challenge = schemes.filter(Boolean).join(', ');
    this.required = this.challenge !== '';
  }

  /** Answers at once, except for a password that it has not seen. The promise never rejects. */
  check(authorization: string | undefined): AuthResult | Promise<AuthResult> {
    if (!this.required) return 'allowed';
    const [, scheme, credentials] = /^(basic|bearer) +(\S+)$/i.exec(authorization ?? '') ?? [];
    if (!scheme) return 'denied';
    if (scheme.toLowerCase() === 'basic') return this.checkBasic(credentials);
    return this.tokenDigest && timingSafeEqual(this.digest(credentials), this.tokenDigest) ? 'allowed' : 'denied';
  }

  /** Like `check`, but rejects with the `Problem` to answer with, unless the request is allowed. */
  async demand(authorization: string | undefined): Promise<void> {
    const result = await this.check(authorization);
    if (result === 'busy') throw new Problem('busy', 'too many passwords are waiting to be checked');
    if (result === 'allowed') return;
    const headers = { 'WWW-Authenticate': this.challenge };
    throw new Problem('unauthorized', 'send valid credentials in the Authorization header', { headers });
  }

  private checkBasic(encoded: string): AuthResult | Promise<AuthResult> {
    const pair = Buffer.from(encoded, 'base64').toString();
    const colon = pair.indexOf(':');
    if (colon < 0 || this.users.size === 0) return 'denied';

    const id = this.digest(pair).toString('latin1');
    if (this.remembered.allowed.has(id)) return 'allowed';
    if (this.remembered.denied.has(id)) return 'denied';
    const same = this.waiting.get(id);
    if (same) return same;
    if (this.waiting.size >= MAX_WAITING_CHECKS) return 'busy';

    const deadlineMs = performance.now() + MAX_WAIT_MS;
    const check = this.lastCheck
      .then(() => this.verify(pair.slice(0, colon), pair.slice(colon + 1), deadlineMs))
      .catch((): AuthResult => 'busy')
      .then((result) => {
        this.waiting.delete(id);
        if (result !== 'busy') remember(this.remembered[result], id);
        return result;
      });
    this.waiting.set(id, check);
    this.lastCheck = check;
    return check;
  }

  private async verify(user: string, password: string, deadlineMs: number): Promise<AuthResult> {
    const nowMs = performance.now();
    if (Math.max(nowMs, this.restUntilMs) > deadlineMs) return 'busy';
    if (this.restUntilMs > nowMs) await sleep(this.restUntilMs - nowMs);

    const { compare } = await import('bcryptjs');
    const startMs = performance.now();
    // An unknown user is checked against some real user's hash, and so costs what a real one does.
    const hashes = [...this.users.values()];
    const standIn = hashes[this.digest(user).readUInt32LE() % hashes.length];
    const matches = await compare(password, this.users.get(user) ?? standIn);
    if (matches && this.users.has(user)) return 'allowed';
    this.restUntilMs = performance.now() + (performance.now() - startMs) * REST_PER_WORK;
    return 'denied';
  }

  private digest(text: string): Buffer {
    return createHmac('sha256', this.key).update(text).digest();
  }
}

function remember(ids: Set<string>, id: string): void {
  if (ids.size >= MAX_REMEMBERED) ids.delete(ids.values().next().value!);
  ids.add(id);
}
