// The dialog that stands before every change.

import { banner, fill, h, refocus } from "./dom.js";

const OUT_OF_DATE = ["unexpected_revision", "unexpected_target"];

/**
 * `preview` gives what to show first, and nothing can be confirmed until it has. `send` gets the form's
 * values and gives the words for what was done, which go out in an `acted` event. If the API finds
 * the preview out of date, a new one is shown, and has to be confirmed in its turn.
 */
export function confirm({ title, about, verb, kind = "primary", fields, preview, send }) {
  const opener = document.activeElement.dataset.key ?? "";
  const [shown, refusal] = [h("div.stack"), h("div", { role: "alert" })];
  // The dialog opens on Cancel, so a key that is held down changes nothing.
  const cancel = h("button", { type: "button", autofocus: true, click: () => dialog.close() }, "Cancel");
  const submit = h(`button.${kind}`, { type: "submit", disabled: true }, verb);
  const form = h(
    "form",
    { submit: act },
    h("header", h("h2", { id: "question" }, title)),
    h("div.stack.body", h("p.muted", about), shown, fields),
    h("footer", refusal, h("div.actions", cancel, submit)),
  );
  const dialog = h("dialog", { "aria-labelledby": "question", close }, form);

  function close() {
    dialog.remove();
    refocus(opener);
  }

  async function prepare() {
    try {
      fill(shown, preview && h("p.muted", "Planning…"));
      fill(shown, await preview?.());
      submit.disabled = false;
    } catch (error) {
      fill(shown);
      fill(refusal, banner("bad", "Not possible:", error.message));
    }
  }

  async function act(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(refusal);
    try {
      const done = await send(Object.fromEntries([...new FormData(form)].filter(([, value]) => value)));
      dialog.close();
      dispatchEvent(new CustomEvent("acted", { detail: banner("good", ...done) }));
    } catch (error) {
      const failure = banner("bad", `${verb} did not go through:`, error.message);
      if (!dialog.open) return void dispatchEvent(new CustomEvent("acted", { detail: failure }));
      cancel.focus();
      if (OUT_OF_DATE.includes(error.code)) {
        fill(refusal, banner("warn", "The plan has changed, so nothing was done. This is the new one.", error.message));
        return prepare();
      }
      fill(refusal, failure);
      submit.disabled = false;
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  prepare();
}
