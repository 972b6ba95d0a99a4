import { handleActions } from "./actions.js";
import { handleChat } from "./chat.js";
import { keepDrafts } from "./drafts.js";
import { handleFilters } from "./filters.js";
import { handleKeys } from "./keys.js";
import { followChanges } from "./live.js";
import { handleLinks } from "./navigation.js";
import { handleSelection } from "./selection.js";

keepDrafts();
handleChat();
handleLinks();
handleFilters();
handleActions();
handleSelection();
handleKeys();
followChanges();
