// Runs before a page's own scripts. It notes what the page waits for and where it goes, so that a page which waits for
// nothing costs no waiting.
(() => {
  const {setTimeout: set, clearTimeout: clear, setInterval: repeat, requestAnimationFrame: frame} = window;
  const now = performance.now.bind(performance), timers = new Map(), MOST = 10000, SLOWEST_POLL = 300;
  const sleep = time => new Promise(done => set(done, time));
  let loaded, departures = 0, departed;

  const watch = {
    sleep,
    routes: new Map(),  // addresses that the page's script shows itself, with the label of what led there
    links: new Set(),  // other pages that it tried to open while it was held
    held: false,
    label: '',
    listensToScroll: false,
    wheeled: new Set(),  // what listens to the mouse's wheel
    listensToHash: false,
    observesView: false,
    polls: new Map(),  // the periods of short intervals, which may be looking at what is in view
    listensToMouse: false,
    loader: null,  // the button whose form the page's script may handle while it is held
    requests: 0,  // made by scripts

    // Resolves to whether the page was idle already. `refused` is how many of its tries to leave have come to nothing.
    async idle(patience, refused) {
      if (document.readyState !== 'complete') return false;
      // On a busy machine, the request for the next page can take longer than the quiet time to appear.
      if (departures > refused && now() - departed < 3000) return false;
      loaded ??= now();
      const dues = [...timers.values()].map(timer => timer.due).filter(due => due <= loaded + patience);
      const wait = Math.max(...dues) - now();
      if (wait > 0) await sleep(wait);
      return wait <= 0;
    },

    // Acts, lets the page draw itself, and waits for the short timers that it set in response.
    async after(action, patience) {
      const start = now();
      action();
      await Promise.race([new Promise(done => frame(() => frame(done))), sleep(200)]);
      const fresh = [...timers.values()].filter(timer => timer.set >= start && timer.due - timer.set <= patience);
      // Delays are cut to whole milliseconds, so without the 2 this could wake before the page's timer.
      await sleep(Math.max(0, Math.max(...fresh.map(timer => timer.due)) + 2 - now()));
    },
  };
  Object.defineProperty(window, Symbol.for('hostwise'), {value: watch});

  window.setTimeout = (handler, delay, ...rest) => {
    const id = set(handler, delay, ...rest);
    if (timers.size >= MOST) timers.delete(timers.keys().next().value);
    timers.set(id, {set: now(), due: now() + (Number(delay) || 0)});
    return id;
  };
  window.setInterval = (handler, period, ...rest) => {
    const id = repeat(handler, period, ...rest);
    if (period <= SLOWEST_POLL && watch.polls.size < 100) watch.polls.set(id, Number(period));
    return id;
  };
  window.clearTimeout = window.clearInterval = id => { timers.delete(id); watch.polls.delete(id); clear(id); };

  const view = url => url.pathname + (/^#[/!]/.test(url.hash) ? url.hash : '');
  window.navigation?.addEventListener('navigate', event => {
    const {url, sameDocument} = event.destination;
    const leaves = !sameDocument || view(new URL(url)) !== view(location);
    if (sameDocument && (event.navigationType === 'push' || (watch.held && leaves))) {
      if (watch.routes.size < MOST && !watch.routes.get(url)) watch.routes.set(url, watch.label);
    } else if (!sameDocument && watch.held && !event.formData && watch.links.size < MOST) watch.links.add(url);
    if (watch.held && leaves) event.preventDefault();
    else if (!sameDocument && /^https?:/.test(url)) [departures, departed] = [departures + 1, now()];
  });
  addEventListener('submit', event => {
    if (!watch.held || (watch.loader && event.submitter === watch.loader)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, true);

  for (const [owner, name] of [[window, 'fetch'], [XMLHttpRequest.prototype, 'send']]) {
    owner[name] = new Proxy(owner[name], {apply: (...call) => (watch.requests++, Reflect.apply(...call))});
  }
  const listen = EventTarget.prototype.addEventListener, observe = IntersectionObserver.prototype.observe;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    if (type === 'scroll' || type === 'scrollend') watch.listensToScroll = true;
    if (type === 'wheel' && watch.wheeled.size < 20) watch.wheeled.add(this ?? window);
    if (type === 'hashchange' || type === 'popstate') watch.listensToHash = true;
    if (type === 'mousemove' && [window, document, undefined].includes(this)) watch.listensToMouse = true;
    return listen.call(this, type, ...rest);
  };
  IntersectionObserver.prototype.observe = function (target) {
    watch.observesView = true;
    return observe.call(this, target);
  };
})();
