import { MeterdError } from '../../protocol/model/error.js';

/** A URL can land in the wrong place, so whatever looks like its password is hidden in any message. */
export function usageError(message: string, options?: ErrorOptions): MeterdError {
  return new MeterdError('usage', withoutPasswords(message), options);
}

/** A user's text for a message: in quotes, and short. */
export function quoted(text: string): string {
  const shown = withoutPasswords(text);
  return JSON.stringify(shown.length > 80 ? `${shown.slice(0, 80)}...` : shown);
}

export function withoutPasswords(text: string): string {
  return text.replace(/(:\/+[^\s:/]*:).*@/s, '$1***@');
}
