// Shows every part of the page whenever the state changes.
import { setUpControls, showControls } from "./controls.js";
import { byId } from "./dom.js";
import { profile } from "./format.js";
import { showFunction } from "./function.js";
import { Graph } from "./graph.js";
import { showLegend, showNotes } from "./notes.js";
import { showScope } from "./scope.js";
import { state, watchState } from "./state.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";
import { viewOf } from "./view.js";

const graph = new Graph(viewOf(state));

document.title = `${profile.title} · flame graph`;
byId("title", HTMLElement).textContent = profile.title;
setUpControls();
showLegend();

// What changes the height of others comes first, so that they scroll to the right place.
watchState(() => {
  const view = viewOf(state);
  showControls();
  showNotes(state.event, state.strays.join());
  showScope(view);
  showTimeline(view);
  graph.show(view, state.chosen !== undefined);
  showTable(view);
  showFunction(view);
});
document.body.ariaBusy = "false";
