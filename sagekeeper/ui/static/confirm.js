// The dialog that stands before every change.

import { banner, button, fill, h, refocus } from "./dom.js";
import { whereItActs } from "./target.js";

const OUT_OF_DATE = ["unexpected_plan", "unexpected_freeze", "not_held"];
const IN_DOUBT = "It may have been carried out. See the state and the history here before you try again.";

export function reasonField(required = false) {
  const needsWords = required && { required, pattern: ".*\\S.*", title: "Say why, in more than spaces." };
  const input = h("input", { name: "reason", maxlength: 1000, autocomplete: "off", ...needsWords });
  return h("label", required ? "Reason" : "Reason (optional)", input);
}

/**
 * `load` gives the plan, which `preview` shows, and nothing can be confirmed until it has. A change of `choice`
 * loads it again. `send` gets the form's values and the plan, and gives the words for what was done, which go out in
 * an `acted` event. If the plan turns out to be out of date, a new one is shown, and has to be confirmed in its turn.
 */
export function confirm({ title, about, verb, leave = "Cancel", kind = "primary", choice, fields, load, preview, send }) {
  const opener = document.activeElement.dataset.key ?? "";
  const [shown, refusal] = [h("div.stack"), h("div", { role: "alert" })];
  let plan;
  let turn = 0;
  const named = () => (typeof verb === "string" ? verb : verb(plan));
  // The dialog opens on Cancel, so a key that is held down changes nothing.
  const cancel = h("button", { type: "button", autofocus: true, click: () => dialog.close() }, leave);
  const submit = h(`button.${kind}`, { type: "submit", disabled: true }, named());
  const form = h(
    "form",
    { submit: act },
    h("header", h("h2", { id: "question" }, title)),
    h("div.stack.body", h("p.muted", about), choice, shown, fields),
    h("footer", whereItActs(), refusal, h("div.actions", cancel, submit)),
  );
  const dialog = h("dialog", { "aria-labelledby": "question", close }, form);
  const values = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  const announce = (detail) => dispatchEvent(new CustomEvent("acted", { detail }));

  function close() {
    dialog.remove();
    refocus(opener);
  }

  async function prepare(why) {
    const mine = ++turn;
    submit.disabled = true;
    fill(refusal, why);
    fill(shown, h("p.muted", "Planning…"));
    try {
      const loaded = await load?.(values());
      if (mine !== turn) return;
      plan = loaded;
      fill(shown, preview(plan));
      fill(submit, named());
      submit.disabled = false;
    } catch (error) {
      if (mine !== turn) return;
      fill(shown, h("div", button("Plan again", "plan again", () => prepare())));
      fill(refusal, banner("bad", "Not possible:", error.message));
    }
  }

  async function act(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(refusal);
    try {
      const done = await send(values(), plan);
      dialog.close();
      announce(banner("busy", ...done));
    } catch (error) {
      if (error.inDoubt) {
        dialog.close();
        return announce(banner("warn", "Outcome unknown:", `the answer to “${named()}” was lost. ${IN_DOUBT}`));
      }
      const failure = banner("bad", `${named()} did not go through:`, error.message);
      if (!dialog.open) return announce(failure);
      cancel.focus();
      if (OUT_OF_DATE.includes(error.code)) {
        return prepare(banner("warn", "The plan has changed, so nothing was done. This is the new one."));
      }
      fill(refusal, failure);
      submit.disabled = false;
    }
  }

  choice?.addEventListener("change", () => prepare());
  document.body.append(dialog);
  dialog.showModal();
  prepare();
}
