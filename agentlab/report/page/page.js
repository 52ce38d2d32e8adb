// Links each report's graphs to its list of edges. A notebook runs this once for every result.
document.querySelectorAll(".agentlab:not(.live)").forEach((report) => {
  report.classList.add("live");

  const button = (textContent, onclick) =>
    Object.assign(document.createElement("button"), { textContent, onclick });

  for (const graph of report.querySelectorAll(".graph")) {
    for (const image of graph.querySelectorAll(".sheet > img")) {
      const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
      image.outerHTML = new TextDecoder().decode(bytes);
    }
    const parts = [...graph.querySelectorAll(".part")];
    const state = { part: parts[0], size: "" };
    const choose = (change) => () => (Object.assign(state, change()), update());
    const resize = (size) => choose(() => ({ size: state.size === size ? "" : size }));
    const zoom = button("Zoom", resize("zoomed"));
    const fit = button("Fit", resize("fitted"));
    const hint = Object.assign(document.createElement("span"), { className: "aside hint" });
    const tabs = parts.map((part) => button(part.dataset.label, choose(() => ({ part }))));
    const update = () => {
      graph.dataset.size = state.size;
      parts.forEach((part, i) => {
        part.classList.toggle("away", part !== state.part);
        tabs[i].setAttribute("aria-pressed", part === state.part);
      });
      zoom.setAttribute("aria-pressed", state.size === "zoomed");
      fit.setAttribute("aria-pressed", state.size === "fitted");
      const view = state.part.querySelector(".view");
      const [x, y] = view.dataset.focus.split(" ");
      const wide = view.scrollWidth > view.clientWidth;
      fit.hidden = !wide && state.size !== "fitted";
      hint.textContent = wide ? "Scroll sideways for the rest." : "";
      view.scrollLeft = x * view.scrollWidth - view.clientWidth / 2;
      view.scrollTop = y * view.scrollHeight - view.clientHeight / 2;
    };
    graph.querySelector("figcaption").append(zoom, fit, ...(parts.length > 1 ? tabs : []), hint);
    update();
    // A notebook may run this before the cell has its width.
    let width = graph.clientWidth;
    new ResizeObserver(() => {
      if (width !== (width = graph.clientWidth)) requestAnimationFrame(update);
    }).observe(graph);
  }

  // Graphs that are taller than the window scroll with the page, until their end is in view.
  for (const column of report.querySelectorAll(".beside > .graphs")) {
    const measure = () => column.style.setProperty("--height", `${column.offsetHeight}px`);
    new ResizeObserver(measure).observe(column);
  }

  for (const note of report.querySelectorAll(".evidence .note")) {
    const link = { className: "save", href: "", download: "test.svg", textContent: "Download SVG" };
    note.append(" ", Object.assign(document.createElement("a"), link));
  }

  const sameEdge = (element, kind) =>
    element.closest("section").querySelectorAll(`${kind}[data-edge="${element.dataset.edge}"]`);

  report.addEventListener("click", ({ target }) => {
    if (target.matches(".save")) {
      const plot = target.closest(".evidence").querySelector("svg");
      const text = new XMLSerializer().serializeToString(plot);
      target.href = `data:image/svg+xml,${encodeURIComponent(text)}`;
    }
    const arrow = target.closest("g[data-edge]");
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
    // The evidence of many absent edges would bury the rest.
    const edges = report.querySelectorAll(".absent").length > 12 ? ".edge:not(.absent)" : ".edge";
    unfolded = report.querySelectorAll(`:is(.target, .table, ${edges}):not([open])`);
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of unfolded) details.open = false;
  });
});
