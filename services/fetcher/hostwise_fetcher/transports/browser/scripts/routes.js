// Returns the pages that this page's script shows itself, as pairs of an address and a label.
const MAX_PRESSES = 200, MAX_ELEMENTS = 5000;
const CLICKABLE = `${BUTTONS}, [role=link], [role=menuitem], [data-href], [data-route], [data-to], [routerlink]`;

// `#guide/intro` may as well be a place in a page. It is a route if this page follows its address and has no such place.
const isRoute = ({hash, href}) => /^#[/!]/.test(hash) || (hash.includes('/') && !namesPlace(hash.slice(1))
  && href.split('#')[0] === location.href.split('#')[0] && (watch.listensToHash || window.onhashchange || window.onpopstate));
const namesPlace = name => [name, new URLSearchParams(`=${name}`).get('')]
  .some(spelling => document.getElementById(spelling) || document.getElementsByName(spelling).length);

const found = new Map();
for (const link of [...all('a[href*="#"], area[href*="#"]'), ...(options.kept ? keptLinks() : [])]) {
  if (options.followNofollow || !/nofollow/i.test(attribute(link, 'rel'))) {
    const url = URL.parse(attribute(link, 'href'), document.baseURI);
    if (url && isRoute(url) && !found.get(url.href)) found.set(url.href, labelOf(link));
  }
}

function keptLinks() {
  try {
    return Document.parseHTMLUnsafe(options.kept).querySelectorAll('a[href*="#"]');
  } catch {  // the page's Trusted Types policy forbids it
    return [];
  }
}

// A button does not say where it leads until it is pressed. The caller has cut the page off from the network by now.
if (options.press && all('script, [onclick]').length) {
  const points = element => getComputedStyle(element).cursor === 'pointer';
  const candidates = () => all('body *').slice(0, MAX_ELEMENTS).filter(element => !leadsAway(element)
    && (element.matches(CLICKABLE) || element.onclick || (points(element) && !points(element.parentElement ?? element)))
    && !element.matches('a[href^="#"]:not([href="#"]), summary') && isSafe(element, {heading: true}));
  watch.held = true;
  for (const [element, label] of candidates().slice(0, MAX_PRESSES).map(element => [element, labelOf(element)])) {
    watch.label = label;
    press(element.isConnected ? element : candidates().find(other => labelOf(other) === label) ?? element);
    await watch.sleep(0);
  }
}

// docsify writes a link to a heading as `#/page?id=heading`.
const withoutHeading = url => window.$docsify ? url.replace(/(#.*)\?id=[^&]*$/, '$1') : url;
const pushed = [...watch.routes].map(([url, label]) => [isRoute(new URL(url)) ? url : url.split('#')[0], label]);
return [...found, ...pushed].map(([url, label]) => [withoutHeading(url), label.toWellFormed()]);
