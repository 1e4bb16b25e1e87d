// Lists the stored events that a query finds, under its period's summary, and keeps both current.

import { json } from "../api.js";
import { byId, element, showList, showState } from "../dom.js";
import { kindOf } from "../kinds.js";
import { listRequests, summaryRequest } from "./query.js";
import { storedEntry } from "./stored-entry.js";

const PAGE_SIZE = 30;
const SUMMARY_MS = 30_000; // It costs the server far more than a list.

export class History {
  #query = null;
  #request; // The one that the server took. A page token is for that alone.
  #events = [];
  #nextPage = "";
  #summed = 0;
  #pending = null;

  constructor() {
    byId("more").onclick = () => this.#more();
  }

  async ask(query) {
    [this.#query, this.#summed] = [query, 0];
    byId("events").ariaBusy = "true";
    if (await this.#load((signal) => this.#firstPage(signal))) this.#announce();
  }

  // The summary must not say that there was no danger beside a camera that shows one.
  outdate() {
    this.#summed = 0;
  }

  // A search, or a list that is being read further down, stays as it is.
  refresh() {
    if (this.#pending || !this.#query || this.#query.search.trim()) return;
    if (this.#events.length > PAGE_SIZE) this.#sumUp();
    else this.#load((signal) => this.#firstPage(signal), false);
  }

  clear() {
    this.#pending?.abort();
    [this.#query, this.#events, this.#nextPage] = [null, [], ""];
    this.#showSummary([]);
    this.#show();
  }

  async #firstPage(signal) {
    const requests = listRequests(this.#query, new Date()).map((each) => ({ ...each, pageSize: PAGE_SIZE }));
    for (const body of requests) {
      const page = await json("history", { body, signal }).catch((error) => {
        if (error.code !== "INVALID_ARGUMENT" || body === requests.at(-1)) throw error;
      });
      if (!page) continue;
      [this.#request, this.#events, this.#nextPage] = [body, page.events, page.next_page_token];
      return this.#sumUp();
    }
  }

  async #more() {
    const shown = byId("events").children.length;
    const append = async (signal) => {
      const page = await json("history", { body: { ...this.#request, pageToken: this.#nextPage }, signal });
      [this.#events, this.#nextPage] = [[...this.#events, ...page.events], page.next_page_token];
    };
    await this.#load(append, false);
    const first = byId("events").children[shown];
    if (first) Object.assign(first, { tabIndex: -1 }).focus();
  }

  // Says whether it was still wanted. What a new query fails to find must not be shown as its result.
  async #load(work, isNew = true) {
    this.#pending?.abort();
    const { signal } = (this.#pending = new AbortController());
    const error = await work(signal).catch((cause) => cause);
    if (signal.aborted) return false;
    this.#pending = null;
    if (error && isNew) {
      [this.#events, this.#nextPage] = [[], ""];
      this.#showSummary([]);
    }
    this.#show(error);
    return true;
  }

  #sumUp() {
    const query = this.#query;
    if (query.search.trim()) return this.#showSummary([]);
    if (Date.now() - this.#summed < SUMMARY_MS) return;
    this.#summed = Date.now();
    const body = summaryRequest(query, new Date(), Intl.DateTimeFormat().resolvedOptions().timeZone);
    json("history", { body })
      .catch((error) => ({ summary: [error.message] }))
      .then(({ summary }) => query === this.#query && this.#showSummary(summary));
  }

  #showSummary(lines) {
    byId("summary").hidden = !lines.length;
    showList(byId("summary-lines"), lines, (line) => element("li", {}, line));
  }

  #show(error) {
    const [events, isSearch] = [this.#events.filter(kindOf), this.#query?.search.trim()];
    const count = `${this.#nextPage ? "The first " : ""}${events.length} ${events.length === 1 ? "event" : "events"}`;
    const found = events.length ? `${count}, the ${isSearch ? "best match" : "newest"} first.` : "Nothing was found.";
    showState(byId("found"), error?.message ?? found, Boolean(error));
    showList(byId("events"), events, storedEntry);
    byId("events").ariaBusy = "false";
    byId("more").hidden = !this.#nextPage;
  }

  // Only when asked: the count also changes by itself.
  #announce() {
    byId("polite").replaceChildren(element("p", {}, byId("found").textContent));
  }
}
