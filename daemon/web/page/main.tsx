import { render } from 'preact';
import { placeOf } from './address.js';
import { App } from './app.js';
import { Poller } from './poller.js';
import { Pulse, type PulseState } from './pulse.js';

function start(root: Element): void {
  const poller = new Poller();
  let pulse: PulseState = {};
  const draw = (): void => render(<App place={placeOf(location.hash)} pulse={pulse} poller={poller} />, root);
  addEventListener('hashchange', draw);
  new Pulse((next) => {
    const isBack = pulse.failure !== undefined && next.failure === undefined;
    if (isBack) poller.refresh();
    pulse = next;
    draw();
  }).start();
  draw();
}

start(document.querySelector('#app')!);
