// Returns the steps of a login that the page shows, a way to its login page, and the means to use them.
// A field named `action`, `method` or `elements` hides the form's property of that name, so those are not used.
const GO_ON = words(`(log|sign) ?-?(in|on)|continue|next|enter|proceed|anmelden|einloggen|weiter|connexion|connecter|
  continuer|suivant|entrar|acceder|iniciar sesión|continuar|siguiente|accedi|avanti|inloggen|войти|далее`);
const NOT_A_LOGIN = words(`newsletter|subscribe|search|forgot|forgotten|reset|sign ?up|register|google|apple|facebook|github|sso`);
const LOG_IN = words('(log|sign) ?-?(in|on)|anmelden|einloggen|connexion|se connecter|iniciar sesión|accedi|inloggen|войти');
const CHANGES_ACCOUNT = words(`delete|remove|destroy|deactivate|close|cancel|change|update|save|create|register|sign ?-?up|join|
  buy|pay|purchase|transfer|löschen|ändern|speichern|registrieren|supprimer|modifier|eliminar|cambiar|удалить`);
const NAMES_A_USER = /user|login|e-?mail|account|identifier/i;

const inputs = all('input');
const controls = all(BUTTONS).filter(control => labelOf(control).length < 40 && !submits(control));
const offersLogOut = controls.some(control => visible(control) && LOG_OUT.test(labelOf(control)));
const isPassword = field => field.type === 'password';
const isName = field => ['text', 'email', 'tel'].includes(field.type);
const methodOf = form => form && attribute(form, 'method').toLowerCase();
const buttonsIn = group => pressable('button, input[type=submit], input[type=image], input[type=button], [role=button], a', group)
  .filter(button => !leadsAway(button));

// A form, or else the nearest element that holds the field and a button to go on with.
const groupOf = field => {
  if (field.form) return field.form;
  const ancestors = [];
  for (let node = field; (node = node.parentElement ?? node.getRootNode().host);) ancestors.push(node);
  const names = inputs.filter(input => isName(input) && !input.form && visible(input));
  const holdsName = node => !names.length || all('input', node).some(input => names.includes(input));
  return ancestors.find(node => buttonsIn(node).some(goesOn) && holdsName(node) && node !== document.documentElement)
    ?? ancestors.find(node => buttonsIn(node).length && holdsName(node)) ?? ancestors[0];
};
const goesOn = button => GO_ON.test(labelOf(button)) && !NOT_A_LOGIN.test(labelOf(button));
const fieldsOf = group => group.localName === 'form'
  ? inputs.filter(input => input.form === group) : all('input', group).filter(input => !input.form);
const buttonOf = group => {
  const shown = buttonsIn(group).filter(button => visible(button) || !visible(group));
  const submitting = shown.filter(button => submits(button) && button.type !== 'reset');
  const plain = shown.filter(button => !NOT_A_LOGIN.test(labelOf(button)) && !/show|hide|cancel|back/i.test(labelOf(button)));
  return submitting.find(goesOn) ?? submitting.find(button => plain.includes(button)) ?? shown.find(goesOn) ?? submitting[0]
    ?? (group.localName === 'form' ? null : plain.at(-1));
};

// A member is also asked for the password in order to delete the account, or to change its address.
const isForSomethingElse = group => {
  const button = buttonOf(group), label = button ? labelOf(button) : '';
  const action = attribute(group, 'action').split('?')[0], isMember = !options.nameOnly;
  if (LOG_IN.test(`${label} ${action}`)) return false;
  return CHANGES_ACCOUNT.test(label) || /delete|destroy|deactivate/i.test(action) || (isMember && offersLogOut);
};

const saysLogIn = group => LOG_IN.test(labelOf(buttonOf(group) ?? document.createElement('i')));
const aboutOf = field => ['name', 'id', 'type', 'autocomplete', 'placeholder'].map(key => attribute(field, key));
// Several text fields mean another kind of form, unless it says "Log in" and the others are traps for robots or filled in.
const namesIn = (group, fields) => {
  if (fields.length < 2 || !saysLogIn(group)) return fields;
  const real = fields.filter(field => field.tabIndex >= 0 && field.getBoundingClientRect().right > 0);
  const wanted = real.filter(field => !field.value || NAMES_A_USER.test(aboutOf(field).join()));
  return wanted.length === 1 ? wanted : fields;
};

const stepAt = field => {
  const group = groupOf(field), fields = fieldsOf(group), passwords = fields.filter(isPassword);
  const shown = fields.filter(visible), names = namesIn(group, (shown.some(isName) ? shown : fields).filter(isName));
  if (passwords.length > 1 || (names.length > 1 && shown.some(isName))) return null;
  if (passwords.some(password => attribute(password, 'autocomplete') === 'new-password' && !goesOn(buttonOf(group) ?? group))) return null;
  const [name] = names, [password] = passwords;
  if (isPassword(field)) {
    const unseenForm = methodOf(field.form) === 'post' && name && !shown.length && !options.visibleOnly;
    // Without a name, it may be a page's own password or a step in changing one.
    return (visible(field) && (name || options.afterName || options.nameless)) || unseenForm ? {group, name, password} : null;
  }
  if (options.afterName || !visible(field) || shown.some(isPassword) || shown.filter(isName).length > 1) return null;
  const button = buttonOf(group), about = aboutOf(field);
  const asksName = NAMES_A_USER.test(about.join()) && !/newsletter|subscri|search/i.test(about + namesOf(group) + group.textContent);
  const first = password || (asksName && (options.nameOnly || /username/.test(about[3])) && button && goesOn(button));
  return first && button ? {group, name: field} : null;
};

const actionOf = ({group}) => {
  const action = group.localName === 'form' && (buttonOf(group)?.getAttribute('formaction') ?? group.getAttribute('action'));
  // A javascript: action leaves the posting to a script, whose requests the relay checks.
  const url = URL.parse(action || location.href, document.baseURI);
  return url && url.protocol !== 'javascript:' ? url.href : location.href;
};

// Resolves to false if the browser itself was about to put the password in an address.
const submit = async ({group, name, password}, username, secret) => {
  // Frameworks such as React notice a value only if it comes through the native setter.
  const fill = (field, value) => {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(field, value);
    for (const type of ['input', 'change', 'keyup', 'blur', 'focusout'])
      field.dispatchEvent(new Event(type, {bubbles: true, composed: true}));
  };
  await watch.after(() => {  // the button may be disabled until the fields have been checked
    if (name && username !== null && !name.readOnly) fill(name, username);
    if (password) fill(password, secret);
  }, options.timerWait);
  let refused = false;
  const guard = event => {
    if (password && !event.defaultPrevented && methodOf(event.target) !== 'post' && !/^javascript:/i.test(attribute(event.target, 'action'))) {
      event.preventDefault();
      refused = true;
      group.dataset.hostwiseSkip = '';
      for (const field of [name, password]) if (field) fill(field, '');
    }
  };
  addEventListener('submit', guard);
  const button = buttonOf(group);
  if (group.localName === 'form') group.setAttribute('novalidate', '');
  await watch.after(() => {
    if (button && !button.disabled) button.click();
    else if (group.localName === 'form') HTMLFormElement.prototype.requestSubmit.call(group);
    else for (const type of ['keydown', 'keypress', 'keyup'])
      (password ?? name).dispatchEvent(new KeyboardEvent(type, {key: 'Enter', keyCode: 13, bubbles: true}));
  }, options.timerWait);
  removeEventListener('submit', guard);
  return !refused;
};

const steps = [...inputs.filter(isPassword), ...inputs.filter(isName)].slice(0, 50).map(stepAt)
  .filter(step => step && !step.group.hasAttribute('data-hostwise-skip') && !isForSomethingElse(step.group))
  .sort((one, other) => saysLogIn(other.group) - saysLogIn(one.group)).slice(0, 10);
const way = controls.find(control => LOG_IN.test(labelOf(control)) || /\/(log|sign)[-_]?in\b/i.test(attribute(control, 'href')));
return {
  facts: {
    steps: steps.map(step => ({action: actionOf(step), password: Boolean(step.password), visible: visible(step.password ?? step.name)})),
    member: offersLogOut,
    way: way ? (leadsAway(way) ? way.closest('a').href : location.href) : null,
  },
  submit: (index, username, secret) => submit(steps[index], username, secret),
  open: () => watch.after(() => press(way), options.timerWait),
};
