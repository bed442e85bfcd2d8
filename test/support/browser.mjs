/* global axe, document */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { chromium } from 'playwright-core';
import { findProgram } from './programs.mjs';

/** A name for the daemon's machine, as a reader on another one would type it. The browser resolves it to loopback. */
export const REMOTE_NAME = 'meterd.test';

/** A Chromium that can reach loopback only. */
export function launchBrowser() {
  const args = [`--host-resolver-rules=MAP ${REMOTE_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`];
  return chromium.launch({ executablePath: findProgram('chromium'), args });
}

/** The status page in a tab of its own. */
export class Tab {
  /** What must never happen: an error, a breach of the page's policy, a dialog, or a request to another origin. */
  mishaps = [];
  /** The paths of all requests so far. */
  requests = [];

  constructor(page, origin) {
    Object.assign(this, { page, origin });
    const { mishaps } = this;
    page.on('console', (message) => {
      // The page shows a refused or failed request itself.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load')) mishaps.push(message.text());
    });
    page.on('pageerror', (error) => mishaps.push(error.message));
    page.on('dialog', (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => {
      if (request.url().startsWith(`${origin}/`)) this.requests.push(request.url().slice(origin.length));
      else mishaps.push(request.url());
    });
  }

  get hash() {
    return new URL(this.page.url()).hash;
  }

  async goto(hash = '') {
    await this.page.goto(`${this.origin}/${hash}`);
  }

  /** Waits until an element that matches `selector` has `text`, and returns it. */
  async shows(selector, text) {
    const found = this.page.locator(selector).filter({ hasText: text }).first();
    await found.waitFor();
    return found;
  }

  /** Waits until every card of the view has its answer. */
  async loaded() {
    await this.page.waitForSelector('.view:not(:has([aria-busy=true])) h1');
  }

  /** The rows of the tables in `selector`, each as the texts of its cells. */
  rows(selector) {
    const cellsOf = (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()));
    return this.page.locator(`${selector} tbody tr`).evaluateAll(cellsOf);
  }

  /** What axe finds wrong with the view: by all its default rules and those of WCAG 2.2, or by `only` these. */
  async violations(only) {
    if (await this.page.evaluate(() => typeof axe === 'undefined')) {
      await this.page.evaluate(readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8'));
    }
    const rules = only ? { runOnly: only } : { rules: { 'target-size': { enabled: true } } };
    return this.page.evaluate(
      async (options) => {
        const { violations } = await axe.run(document, options);
        return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
      },
      { ...rules, resultTypes: ['violations'], preload: false },
    );
  }
}
