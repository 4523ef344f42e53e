// Dismisses consent overlays, and returns whether a button was pressed, or else the frame that holds the overlay's
// buttons. Accepting comes first, since a refusal often leaves out embedded content.
const TOPIC = /cookie|consent|gdpr|privacy|datenschutz|einwillig|confidentialité|privacidad|куки/i;
const PLAINLY = /cookie|consent|gdpr|einwillig|куки|(accept|allow|reject) all|our( \d+)? partners/i;
const ACCEPTS = words(`accept|agree|allow|got it|ok|okay|understand|understood|akzeptieren|zustimmen|einverstanden|annehmen|accepter|
  accepte|aceptar|acepto|accetta|accetto|aceitar|accepteren|akkoord|принять|согласен`);
const REFUSES = words(`reject|decline|not|don.t|without|only|selected|selection|necessary|essential|ablehnen|nicht|nur|ohne|
  refuser|sans|rechazar`);
const CLOSES = words('close|dismiss|continue|schließen|fermer|×|✕');
const ANSWERS = [
  label => ACCEPTS.test(label) && !REFUSES.test(label),
  label => ACCEPTS.test(label) || /reject|decline|necessary|essential|ablehnen|refuser|rechazar/i.test(label) || CLOSES.test(label),
];
const NAMED = ['cookie', 'consent', 'gdpr'].map(name => `[id*=${name} i], [class*=${name} i]`).join();

const floats = element => ['fixed', 'sticky'].includes(getComputedStyle(element).position);
// Any dialog may link to a privacy policy, so that word counts only in its names or its opening words.
const isAboutConsent = element => PLAINLY.test(element.textContent) || TOPIC.test(
  `${namesOf(element)} ${attribute(element, 'aria-label')} ${element.innerText?.match(/\p{L}[^.?!\n]*/u)}`);
const isOverlay = element => !element.matches('html, body, main') && !element.querySelector('main, article')
  && (element.matches(`dialog, [role$=dialog], ${NAMED}`) || floats(element))
  && element.textContent.length < 20000 && TOPIC.test(element.textContent + namesOf(element)) && isAboutConsent(element);
const overlayOf = button => {
  for (let node = button; (node = node.parentElement ?? node.getRootNode().host);) if (isOverlay(node)) return node;
  return options.inOverlay && TOPIC.test(document.body?.textContent) ? document.body : null;
};

const buttons = pressable();
for (const answer of ANSWERS) {
  for (const button of buttons) {
    const label = labelOf(button);
    if (label.length > 50 || !answer(label) || !visible(button) || leadsAway(button) || !isSafe(button)) continue;
    if (!overlayOf(button)) continue;
    await watch.after(() => press(button), 500);
    return true;
  }
}
const floater = element => element && (floats(element) && !element.matches('html, body') ? element : floater(element.parentElement));
const frames = all('iframe').filter(frame => TOPIC.test(`${frame.title} ${namesOf(frame)}`) && visible(frame) && floater(frame));
if (options.findFrame && frames.length) return frames[0];

// One that offers only a form is hidden instead, and its hold on scrolling is undone.
const named = all(`${NAMED}, iframe[title*=consent i]`).filter(element => floater(element) === element && visible(element));
for (const element of [...named, ...frames]) {
  element.style.setProperty('display', 'none', 'important');
  for (const root of all('html, body')) {
    if (getComputedStyle(root).overflowY === 'hidden') root.style.setProperty('overflow', 'visible', 'important');
    if (floats(root)) root.style.setProperty('position', 'static', 'important');
  }
}
return false;
