// Each module ties itself to the page and to the store as it loads.

import { follow, stayPresent } from "./api.js";
import "./brush.js";
import "./card.js";
import "./export.js";
import "./filmstrip.js";
import "./header.js";
import "./keys.js";
import "./levels.js";
import "./panel.js";
import "./relief.js";
import "./start.js";
import "./status.js";
import "./verdict.js";

stayPresent();
follow();
