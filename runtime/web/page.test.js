// Uses the page as a person would, in headless Chromium. The parts run in one process, to share one browser.
// Run `node build.js` first. CHROMIUM and QUERNEL name the browser and the native command, if they are not on PATH.

import "./page-tests/engine.js";
import "./page-tests/downloads.js";
import "./page-tests/conversation.js";
import "./page-tests/controls.js";
import "./page-tests/layout.js";
