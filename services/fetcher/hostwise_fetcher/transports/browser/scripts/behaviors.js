// Returns an object whose `step` does one thing to make the page load more, so that the caller can wait for the network.
const MORE = words(`
  (load|show|view|see|read|display)( \\S+){0,2} more|(load|show) (next|previous|\\d+)|(continue|keep) reading|
  (show|view|see|read|load|expand)( the| \\d+)? (all|full|older|earlier|replies|comments)|^\\W*(older|expand)\\W*$|
  more (results|posts|stories|items|articles|photos|pictures|images|comments|products|news|videos|reviews)|^\\W*more\\W*$|
  older (posts|entries)|^(mehr|plus de|más) \\S+$|(pokaż|załaduj|zobacz) więcej|(visa|ladda) (fler|mer)|
  mehr (laden|anzeigen|lesen)|weitere( \\S+)? (laden|anzeigen)|(voir|afficher|charger|lire) plus|
  (ver|cargar|mostrar) (más|mais)|carregar mais|(mostra|carica) altr[oi]|meer (laden|tonen)|(laad|toon) meer|
  (показать|загрузить) (ещё|еще|больше)|加载更多|查看更多|もっと見る|더 ?보기`);
const COMMITS = words('accept|agree|approve|claim|redeem|activate|enrol+|akzeptieren|zustimmen|accepter|aceptar');
const NEXT = words(`next|forward|weiter|suivant|siguiente|[›»→>❯]`);
const TABS = `[role=tab], [data-toggle=tab], [data-toggle=pill], [data-bs-toggle=tab], [data-bs-toggle=pill], [data-tab],
  :is(button, a, li):is(.tab, .tablinks, .tab-link, .tab-item, .tab-btn, .tab-button),
  :is(.tabs, [class*=tab-list i], [class*=tablist i], [class*=tab-bar i]) :is(button, a)`;
const FOLDED = `[aria-expanded=false], .collapsed[data-toggle], .collapsed[data-bs-toggle],
  :is(button:is([class*=accordion i], [class*=collaps i], [class*=faq i]), [class*=accordion i] button):not([aria-expanded=true]),
  [class*=accordion i]:is([class*=header i], [class*=title i], [class*=toggle i]):not(:has(button), [aria-expanded=true])`;
const DECLARED = '[role=tab], [aria-expanded], [aria-controls], [data-toggle], [data-bs-toggle], [data-tab]';
const CAROUSEL = ['carousel', 'slide', 'swiper', 'slick', 'splide', 'gallery', 'glide', 'flickity']
  .map(name => `[class*=${name} i], [id*=${name} i], [aria-label*=${name} i]`).join() + ', [aria-roledescription=carousel]';
const PAGER = '[class*=paginat i], [class*=pager i], [id*=paginat i], [id*=pager i], [aria-label*=paginat i]';
const DOTS = '[data-slide-to], [data-bs-slide-to], :is(.dots, [class*=-dots i], [class*=indicators i]) button, .dot, [class*=-bullet i]';
const MAX_SLIDES = 100, MAX_KEPT = 2000000, SCREENS_IN_A_ROW = 30;

const address = location.href, main = document.scrollingElement ?? document.documentElement;
const used = new WeakSet(), uses = new Map(), positions = new WeakMap(), pictures = new Set();
let screens = 0;
watch.held = true;

// Tabs, carousels and long lists replace what they showed. It is kept for the page's text and links.
const kept = new Map();
let keptSize = 0, added = new WeakSet(), keepsText = false;
const keep = (text, html) => {
  if (!text.trim() || kept.has(text) || keptSize > MAX_KEPT) return;
  kept.set(text, html);
  keptSize += html.length;
};
const keepText = text => keepsText && keep(text, text.replaceAll('&', '&amp;').replaceAll('<', '&lt;'));
const observer = new MutationObserver(changes => {
  for (const change of changes) {
    if (change.type === 'characterData' && !added.has(change.target)) { keepText(change.oldValue); added.add(change.target); }
    for (const node of change.addedNodes) added.add(node);
    for (const node of change.removedNodes) {
      if (added.has(node)) continue;  // it came and went within one step, as a spinner does
      if (node.nodeType === Node.TEXT_NODE) keepText(node.data);
      else if (node.outerHTML && !node.matches('button, script, style')) keep(node.textContent, node.outerHTML);
    }
  }
});
if (document.body) observer.observe(document.body, {subtree: true, childList: true, characterDataOldValue: true});

// Grows when the page shows something that it has not shown before.
const size = () => {
  for (const image of document.images) pictures.add(image.src);
  for (const entry of performance.getEntriesByType('resource')) if (entry.initiatorType === 'css') pictures.add(entry.name);
  return pictures.size + keptSize + document.getElementsByTagName('*').length + (document.body?.textContent.length ?? 0);
};

const operate = async (element, {event = 'click', replaces = false, loads = false} = {}) => {
  const height = main.scrollHeight;
  used.add(element);
  watch.label = labelOf(element);
  keepsText = replaces;
  element.scrollIntoView({block: 'center', behavior: 'instant'});
  await watch.after(() => {
    const unsent = submission => submission.preventDefault();  // if no script takes it over
    addEventListener('submit', unsent);
    watch.loader = loads ? element : null;
    if (event === 'click') press(element);
    else element.dispatchEvent(new MouseEvent(event, {bubbles: true}));
    watch.loader = null;
    removeEventListener('submit', unsent);
  }, options.timerWait);
  if (element.matches(TABS) || main.scrollHeight - height > innerHeight) positions.set(main, main.scrollTop);
  return true;
};

// The first that is due: unused, or used while the page has grown since, with `spare` further tries.
// They are known by label and place, because frameworks make new elements for the same control.
const due = (kind, elements, {most = Infinity, spare = 0} = {}) => {
  const now = elements.length && size(), places = new Map();
  for (const element of elements) {
    const label = labelOf(element), place = (places.get(label) ?? 0) + 1, key = `${kind} ${place} ${label}`;
    places.set(label, place);
    const past = uses.get(key) ?? {size: -1, count: 0, idle: 0}, idle = now > past.size ? 0 : past.idle + 1;
    if (past.count >= most || idle > spare) continue;
    uses.set(key, {size: Math.max(now, past.size), count: past.count + 1, idle});
    return element;
  }
  return null;
};
const usable = (elements, how) => elements.filter(element => visible(element) && isSafe(element, how));
// A button in the panel of a tab or an accordion is part of its content, and may do anything.
const isContent = element => {
  if (element.matches(DECLARED) || /\b(tab|accordion|collaps|faq)/.test(namesOf(element))) return false;
  for (let node = element; (node = node.parentElement);) {
    const names = `${namesOf(node)} ${attribute(node, 'role')}`;
    if (/^h\d$/.test(node.localName) || /\b(header|heading|title|nav|tablist|tab list|bar)\b/.test(names)) return false;
    if (/\b(pane|(tab)?panel|content|body|collapse|region)\b/.test(names) || node.matches('form, table, section')) return true;
    if (/\b(tabs|accordion)\b/.test(names)) return false;
  }
  return false;
};

const scroll = async () => {
  const listens = watch.listensToScroll || window.onscroll || document.onscroll || document.querySelector('[onscroll]');
  if (!listens && !watch.observesView && !watch.polls.size && !all('[loading=lazy]').length) return false;
  const panes = all('body, body *').filter(element => element.clientHeight > 50
    && (element.scrollHeight > element.clientHeight + 20 || element.scrollWidth > element.clientWidth + 20)
    && /auto|scroll/.test(getComputedStyle(element).overflow) && !element.matches('pre, code, textarea, select'));
  for (const pane of [main, ...panes]) {
    const down = pane === main || pane.scrollHeight > pane.clientHeight + 20;
    const screen = pane === main ? innerHeight : down ? pane.clientHeight : pane.clientWidth;
    const end = (down ? pane.scrollHeight : pane.scrollWidth) - screen, from = positions.get(pane) ?? 0;
    if (from >= end || !screen) continue;
    const to = Math.min(from + screen * 0.9, end);
    positions.set(pane, to);
    await watch.after(() => {
      if (pane !== main) pane.scrollIntoView({block: 'nearest', behavior: 'instant'});
      pane.scrollTo({[down ? 'top' : 'left']: to, behavior: 'instant'});
    }, to < end ? 400 : options.timerWait);
    // A poll must see each screen, and a throttled listener may ignore a scroll that follows another at once.
    if (listens || watch.polls.size) await watch.sleep(Math.max(90, ...watch.polls.values()) + 10);
    return true;
  }
  return false;
};

// Scrolling by script makes no wheel event, and some pages load or turn on nothing else.
let sizeAtWheel = -1;
const turnWheel = async () => {
  const listeners = [...watch.wheeled, ...[window, document].filter(owner => owner.onwheel), ...all('[onwheel]')];
  if (!listeners.length || size() <= sizeAtWheel) return false;
  sizeAtWheel = size();
  keepsText = true;
  await watch.after(() => {
    main.scrollTo({top: main.scrollHeight, behavior: 'instant'});
    const middle = document.elementFromPoint(innerWidth / 2, innerHeight / 2) ?? main;
    const targets = listeners.map(listener => listener instanceof Element && !listener.contains(middle) ? listener : middle);
    for (const target of new Set(targets))
      target.dispatchEvent(new WheelEvent('wheel', {deltaY: innerHeight, bubbles: true, cancelable: true, composed: true}));
  }, options.timerWait);
  return true;
};

const openDetailsAndMedia = async () => {
  const fresh = all('details:not([open]), video, audio').filter(element => !used.has(element));
  if (!fresh.length) return false;
  await watch.after(() => {
    for (const element of fresh) {
      used.add(element);
      if (element.localName === 'details') { element.removeAttribute('name'); element.open = true; }
      else { element.muted = true; element.play().catch(() => {}); }
    }
  }, options.timerWait);
  return true;
};

let toClose = null;
const useJobControls = async () => {
  const selector = toClose;
  toClose = null;
  const closer = selector && all(selector).find(visible);
  if (closer) return operate(closer, {replaces: true});
  for (const [index, control] of options.controls.entries()) {
    if ((control.count ?? 0) >= (control.limit ?? Infinity)) continue;
    const element = due(index, all(control.selector).filter(visible), control.repeat ? {spare: 2} : {most: 1});
    if (!element) continue;
    control.count = (control.count ?? 0) + 1;
    toClose = control.close_selector;
    return operate(element, {event: control.event, replaces: true});
  }
  return false;
};

const pressControl = async () => {
  const buttons = all(BUTTONS), inPage = elements => usable(elements.filter(element => !leadsAway(element)));
  const unused = selector => usable(all(selector).filter(element => !element.matches('input, select, summary')
    && !leadsAway(element) && !isContent(element)), {heading: true});
  const named = (element, pattern) => labelOf(element).length < 60
    && pattern.test(`${labelOf(element)}`) || pattern.test(attribute(element, 'aria-label')) || pattern.test(namesOf(element));

  const folded = unused(FOLDED).find(element => !used.has(element) && due('folded', [element], {most: 50, spare: 50}));
  if (folded) return operate(folded, {replaces: true});

  const play = inPage(buttons.filter(element => /^(play|▶)( (video|audio|episode))?$/i.test(labelOf(element))));
  const player = due('play', play, {most: 1});
  if (player) return operate(player);

  const arrows = all(`${BUTTONS}, [class*=next i]`).filter(element => named(element, NEXT) && element.closest(CAROUSEL)
    && !element.querySelector('button, img[src]:not([alt*=next i])') && labelOf(element).length < 20);
  const arrow = due('next', inPage(arrows), {most: MAX_SLIDES, spare: 3});
  if (arrow) return operate(arrow, {replaces: true});
  const dot = due('dot', inPage(all(DOTS).filter(element => element.closest(CAROUSEL) && !element.querySelector(DOTS))), {most: 1});
  if (dot) return operate(dot, {replaces: true});

  // A link that says "Load more" often has a script that loads in place. One that says "Read more" has not.
  const more = pressable(`${BUTTONS}, [class*=more i], [id*=more i]`).filter(element => named(element, MORE)
    && !element.querySelector(BUTTONS) && labelOf(element).length < 60 && attribute(element, 'aria-expanded') !== 'true'
    && !COMMITS.test(labelOf(element))
    && (!leadsAway(element) || /(load|show) ?more/i.test(labelOf(element) + namesOf(element))));
  const loader = due('more', usable(more, {loader: true}));
  if (loader) return operate(loader, {loads: true});

  const turners = buttons.filter(element => named(element, NEXT) && labelOf(element).length < 20
    && (/^next page/i.test(labelOf(element)) || (element.closest(PAGER) && !element.closest('form'))));
  const turner = due('page', inPage(turners));
  if (turner) return operate(turner, {replaces: true});

  const tabs = unused(TABS).filter(element => !element.querySelector(TABS));
  const tab = due('tab', tabs, {most: 1});
  return tab ? operate(tab, {replaces: true}) : false;
};

const act = async () => {
  if (await openDetailsAndMedia()) return true;
  if (screens++ < SCREENS_IN_A_ROW && await scroll()) return true;
  screens = 0;  // an endless page still has its controls used
  return await useJobControls() || await pressControl() || await scroll() || await turnWheel();
};

return {
  // Says whether it did something, and whether a script made a request, which may not have reached the caller yet.
  async step() {
    const requests = watch.requests;
    added = new WeakSet();
    keepsText = false;
    return [await act(), watch.requests > requests];
  },

  // Returns what the page has stopped showing, as HTML.
  finish() {
    observer.disconnect();
    if (location.href !== address) history.replaceState(history.state, '', address);
    for (const panel of all('[role=tabpanel][hidden]')) panel.hidden = false;
    const shown = document.body?.textContent ?? '';
    const gone = [...kept].filter(([text]) => !shown.includes(text)).map(([, html]) => `<div>${html}</div>`);
    const links = [...watch.links].map(url => `<a href="${url.replaceAll('&', '&amp;').replaceAll('"', '%22')}"></a>`);
    return [...gone, ...links].join('').toWellFormed();
  },
};
