// Finds a page's controls, and tells which of them are safe to press.
const watch = window[Symbol.for('hostwise')];

const all = (selector, top = document) => {
  const roots = [top];
  for (const root of roots)
    for (const element of root.querySelectorAll('*')) if (element.shadowRoot) roots.push(element.shadowRoot);
  return roots.flatMap(root => [...root.querySelectorAll(selector)]);
};
const visible = element => element.checkVisibility({visibilityProperty: true});
const tidy = text => (text ?? '').slice(0, 2000).replace(/\s+/g, ' ').trim().slice(0, 200);
const attribute = (element, name) => element.getAttribute(name) ?? '';
const labelOf = element => tidy(element.textContent) || tidy(attribute(element, 'aria-label'))
  || tidy(attribute(element, 'value')) || tidy(attribute(element, 'title')) || tidy(element.querySelector('img')?.alt);
// The words in an element's id and classes, which are all that an icon has.
const namesOf = element => `${attribute(element, 'id')} ${attribute(element, 'class')}`
  .replace(/([a-z])([A-Z])/g, '$1 $2').replace(/[-_]+/g, ' ').toLowerCase();
const words = pattern => new RegExp(`(?<![\\p{L}])(?:${pattern.replace(/\s*\n\s*/g, '')})(?![\\p{L}])`, 'iu');

const BUTTONS = 'button, input[type=button], [role=button], a, [onclick]';
// With the text that only its cursor shows to be a button.
const pressable = (selector = BUTTONS, top = document) => all(`${selector}, div, span`, top).filter(element =>
  element.matches(selector) || (!element.childElementCount && tidy(element.textContent) && !element.closest(selector)
    && getComputedStyle(element).cursor === 'pointer'));
const LOG_OUT = words(`(log|sign) ?-?(out|off)|abmelden|ausloggen|déconnexion|déconnecter|cerrar sesión|uitloggen|выйти`);
const CHANGES_SOMETHING = words(`
  delete|remove|erase|destroy|discard|trash|purge|wipe|reset|deactivate|revoke|cancel|(un)?subscribe|(un)?follow|
  buy|purchase|pay|order(?! (history|status|details|by))|check ?out|cart|basket|donate|bid|book now|upgrade|submit|send|save|publish|confirm|vote|
  ^(un|dis)?like|(up|down)vote|mark( \\S+)? as|(report|block|flag) (abuse|spam|this|user|post|comment)|
  add to|add \\S+( \\S+)? to (bag|trolley)|(close|leave|clear|empty) (my |your |this )?(account|group|team|history|all|data)|
  sign ?up|register|löschen|entfernen|kaufen|bestellen|senden|absenden|supprimer|acheter|commander|envoyer|
  eliminar|borrar|comprar|enviar|elimina|acquista|invia|verwijderen|kopen|удалить|купить|отправить`);
const QUESTION = /\?$|^(how|where|what|when|why|who|which) /i;
const ANSWER = words('yes|i|my|click|tap');

const submits = element => {
  const button = element.closest('button, input');
  return Boolean(button?.form) && ['submit', 'image', 'reset'].includes(button.type);
};
const leadsAway = element => /^(?!#(?![/!].)|javascript:)./i.test(element.closest('a[href]')?.getAttribute('href').trim() ?? '');
// Only the start of a heading can be a command: "How do I cancel an order?", but not "Yes, I want to cancel it".
const commandIn = label => {
  const parts = label.split(' '), isHeading = QUESTION.test(label) || (parts.length > 4 && !ANSWER.test(label));
  return isHeading ? parts.slice(0, 2).join(' ') : label;
};
// A form with nothing to fill in and nothing to post is how some sites hold the number of the next page.
const onlyAsks = ({form}) => Boolean(form) && /^(get)?$/i.test(attribute(form, 'method'))
  && !form.querySelector('input:not([type=hidden]), textarea, select, [formmethod]');
// With `heading`, the label may be one. With `loader`, the element may be the button of a form that only asks.
const isSafe = (element, {heading = false, loader = false} = {}) => {
  if (submits(element) && !(loader && onlyAsks(element))) return false;
  if (element.closest(':disabled, [aria-disabled=true], label')) return false;
  if (element.matches('[data-confirm], [data-turbo-confirm], [hx-confirm]')) return false;
  const outer = element.parentElement?.closest('button, a, [role=button]');  // it gets the click too
  if (outer && !isSafe(outer, {heading})) return false;
  const label = labelOf(element), command = heading ? commandIn(label) : label;
  const hints = ['aria-label', 'title', 'href', 'data-method', 'data-action'].map(name => attribute(element, name));
  if (!label) hints.push(...[...element.querySelectorAll('i, svg, span')].slice(0, 5).map(namesOf));
  hints.push(...attribute(element, 'onclick').match(/(['"`]).*?\1/g) ?? []);  // the addresses in a handler
  if (submits(element)) hints.push(attribute(element.form, 'action'));
  // Beside a label, these words in a class are mostly about looks, as in `btn-reset`.
  const looks = /\p{L}/u.test(label) ? /\b(order|reset|save|confirm|follow)\b/g : /\border (\d+|first|last)/g;
  const names = namesOf(element).replace(looks, '');
  const said = [command, names, ...hints.filter(hint => tidy(hint) !== label)].join(' | ');
  return !CHANGES_SOMETHING.test(said) && !LOG_OUT.test(said);
};
const press = element => {
  const init = {bubbles: true, cancelable: true, composed: true, view: window};
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'])
    element.dispatchEvent(new (type.startsWith('pointer') ? PointerEvent : MouseEvent)(type, init));
};
