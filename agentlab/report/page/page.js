// Links each report's graphs to its list of edges. A notebook runs this once for every result.
document.querySelectorAll(".agentlab:not(.live)").forEach((report) => {
  report.classList.add("live");

  for (const view of report.querySelectorAll(".graph .view")) {
    const image = view.querySelector("img");
    if (image) {
      const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
      view.innerHTML = new TextDecoder().decode(bytes);
    }
    const svg = view.firstElementChild;
    const natural = svg.width.baseVal.value;
    const zoom = Object.assign(document.createElement("button"), { textContent: "Zoom" });
    zoom.setAttribute("aria-pressed", false);
    zoom.onclick = () => {
      const on = view.classList.toggle("zoomed");
      zoom.setAttribute("aria-pressed", on);
      svg.style.width = on ? `${Math.max(natural, 1.5 * view.clientWidth)}px` : "";
    };
    view.previousElementSibling.append(zoom);
  }

  const sameEdge = (element, kind) =>
    element.closest("section").querySelectorAll(`${kind}[data-edge="${element.dataset.edge}"]`);

  report.addEventListener("click", (event) => {
    const arrow = event.target.closest("g[data-edge]");
    const [edge] = arrow ? sameEdge(arrow, "details") : [];
    if (!edge) return;
    for (const other of edge.closest("section").querySelectorAll(".edge[open]")) other.open = false;
    edge.open = edge.closest(".target").open = true;
    edge.firstElementChild.focus({ preventScroll: true });
    edge.scrollIntoView({ block: "nearest" });
  });

  const toggled = ({ target: edge }) => {
    if (!edge.matches(".edge")) return;
    for (const arrow of sameEdge(edge, "g")) arrow.classList.toggle("chosen", edge.open);
    // Tests that several edges share stand once in the page, and are copied in on demand.
    const note = edge.querySelector("[data-tests]");
    const pooled = (n) => edge.closest(".target").querySelector(`.pool [data-test="${n}"]`);
    if (!note) return;
    const tests = note.dataset.tests.split(", ").map((n) => pooled(n).cloneNode(true));
    const lead = document.createElement("p");
    lead.textContent = "Changed together with other sources:";
    note.replaceWith(lead, ...tests);
  };
  report.addEventListener("toggle", toggled, true);

  let unfolded = [];
  addEventListener("beforeprint", () => {
    const kinds = ".target, .table, .edge:is(.terminal, .unsure, .present, .undecided)";
    unfolded = report.querySelectorAll(`:is(${kinds}):not([open])`);
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of unfolded) details.open = false;
  });
});
