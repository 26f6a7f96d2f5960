document$.subscribe(() => {
  // The theme copies any button's data-clipboard-text, and says that it has.
  const { lines, scripts } = JSON.parse(document.getElementById("__setup")?.text ?? "{}");
  document.querySelectorAll("[data-block]").forEach((example, index) => {
    const button = document.createElement("button");
    button.className = "copy-with-setup";
    button.textContent = "Copy with setup";
    button.dataset.clipboardText = scripts[index].map((line) => lines[line]).join("\n");
    example.querySelector(".md-code__nav").prepend(button);
  });

  // Only the browser knows where the site is hosted, and so where its wheel is.
  const wheel = document.querySelector('article a[href$=".whl"]');
  const name = wheel?.pathname.split("/").pop();
  for (const code of wheel ? document.querySelectorAll("pre > code:not([data-block] *)") : []) {
    const words = document.createTreeWalker(code, NodeFilter.SHOW_TEXT);
    while (words.nextNode()) {
      const text = words.currentNode;
      text.data = text.data.replace(` ${name}`, () => ` "${wheel.href}"`);
    }
  }
});
