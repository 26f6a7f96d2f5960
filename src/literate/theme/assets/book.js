// What is too wide for its column scrolls, and must then take keyboard focus.
const WIDE = ".formula, .output, .md-typeset__scrollwrap, .md-typeset pre > code";

function markScrollers() {
  for (const formula of document.querySelectorAll(".formula:not(.display)")) {
    const line = formula.closest("p, li, dd, article");
    formula.classList.toggle("long", formula.firstElementChild.clientWidth > line.clientWidth - 16);
  }
  for (const element of document.querySelectorAll(WIDE)) {
    const scrolls = element.clientWidth && element.scrollWidth > element.clientWidth;
    if (scrolls) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  }
}

document$.subscribe(() => {
  // The article also changes size when a font arrives or a solution unfolds.
  new ResizeObserver(() => requestAnimationFrame(markScrollers)).observe(
    document.querySelector("article"),
  );
  // Maths alone gives a table header no name for a screen reader to announce.
  for (const math of document.querySelectorAll("th math")) {
    math.setAttribute("aria-label", math.textContent);
  }
  // The theme makes each block's buttons a navigation landmark of its own.
  for (const buttons of document.querySelectorAll(".md-code__nav")) {
    buttons.setAttribute("role", "none");
  }
});
