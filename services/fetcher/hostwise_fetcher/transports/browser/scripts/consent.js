// Dismisses consent overlays, and returns whether a button was pressed. Accepting comes first, since a refusal often
// leaves out embedded content.
const TOPIC = /cookie|consent|gdpr|privacy|datenschutz|einwillig|confidentialité|privacidad|куки/i;
const ANSWERS = [
  words(`accept|agree|allow|got it|ok|okay|understand|understood|akzeptieren|zustimmen|einverstanden|annehmen|accepter|
    accepte|aceptar|acepto|accetta|accetto|aceitar|accepteren|akkoord|принять|согласен`),
  words(`reject|decline|necessary|essential|close|dismiss|continue|ablehnen|schließen|refuser|fermer|rechazar|×|✕`),
];
const NAMED = ['cookie', 'consent', 'gdpr'].map(name => `[id*=${name} i], [class*=${name} i]`).join();

const floats = element => ['fixed', 'sticky'].includes(getComputedStyle(element).position);
const isOverlay = element => !element.matches('html, body, main') && !element.querySelector('main, article')
  && (element.matches(`dialog, [role$=dialog], ${NAMED}`) || floats(element))
  && element.textContent.length < 20000 && TOPIC.test(element.textContent + namesOf(element));
const overlayOf = button => {
  for (let node = button; (node = node.parentElement ?? node.getRootNode().host);) if (isOverlay(node)) return node;
  return null;
};

for (const answer of ANSWERS) {
  for (const button of all(BUTTONS)) {
    const label = labelOf(button);
    if (label.length > 50 || !answer.test(label) || !visible(button) || leadsAway(button) || !isSafe(button)) continue;
    if (!overlayOf(button)) continue;
    await watch.after(() => press(button), 500);
    return true;
  }
}
// One that offers only a form, or lies in another site's frame, is hidden instead.
for (const element of all(`${NAMED}, iframe[title*=consent i]`)) {
  if (!element.matches('html, body') && floats(element)) element.style.setProperty('display', 'none', 'important');
}
return false;
