import { MeterdError } from '../../protocol/model/error.js';

/** Makes an error that exits with status 2. Any message may quote a URL, so what looks like a password is hidden. */
export function usageError(message: string, options?: ErrorOptions): MeterdError {
  return new MeterdError('usage', withoutPasswords(message), options);
}

/** Quotes a user's text for a message. It is shortened, and a URL's password is hidden. */
export function quoted(text: string): string {
  const shown = withoutPasswords(text);
  return JSON.stringify(shown.length > 80 ? `${shown.slice(0, 80)}...` : shown);
}

export function withoutPasswords(text: string): string {
  return text.replace(/(:\/+[^\s:/]*:).*@/s, '$1***@');
}
