// The groups of threads that a user can choose: programs, processes, threads and their names.
import { tracks } from "./data.js";
import { profile } from "./format.js";
import { countsIn } from "./selection.js";
import { groupsOf, uniqueKey } from "./tools.js";

/** @import {Track} from "./data.js" */

/**
 * @typedef {object} ThreadGroup
 * @property {string} key its name in the page's address
 * @property {string} title
 * @property {string} kind
 * @property {Track[]} tracks
 * @property {ThreadGroup[]} children
 */

const LEAST_SHARE_OF_NAME = 0.05;

/** @type {Map<string, ThreadGroup>} */
export const groupsByKey = new Map();

/** @type {(key: string, title: string, kind: string, members: Track[]) => ThreadGroup} */
function addGroup(key, title, kind, members) {
  const group = { key: uniqueKey(groupsByKey, key), title, kind, tracks: members, children: [] };
  groupsByKey.set(group.key, group);
  return group;
}

/**
 * An id may be used again, or be in several recordings.
 * @param {Track} track
 */
const processOf = ({ pid, processBorn, recording }) => `${pid} ${processBorn} ${recording}`;

/** @param {Track} track */
const threadOf = ({ tid, born }) => `${tid} ${born}`;

/** @param {Track} track */
function whereOf({ recording }) {
  return profile.recordings.length > 1 ? ` in ${profile.recordings[recording].path}` : "";
}

/**
 * A thread begins with its maker's name, and may take others. Those that matter are in its title.
 * @param {Track[]} thread
 */
function threadTitleOf(thread) {
  const { byTrack } = countsIn(undefined);
  const samplesOf = (/** @type {Track[]} */ some) =>
    some.reduce((sum, { index }) => sum + byTrack.tally(index).samples[1], 0);
  const [named, least] = [
    groupsOf(thread, ({ comm }) => comm),
    LEAST_SHARE_OF_NAME * samplesOf(thread),
  ];
  const major = named.filter((some) => samplesOf(some) >= least);
  const names = major.length
    ? major.map(([{ comm }]) => comm).join(" + ")
    : `${named.length} names`;
  return `${names} ${thread[0].tid}${whereOf(thread[0])}`;
}

/** @param {Track[]} members */
function processGroup(members) {
  const [{ program, pid, tid }] = members;
  const threads = groupsOf(members, threadOf);
  const isOneThread = threads.length === 1 && tid === pid;
  const title = isOneThread ? threadTitleOf(members) : `${program} ${pid}${whereOf(members[0])}`;
  const group = addGroup(`${program}/${pid}`, title, "process", members);
  if (isOneThread) return group;
  group.children = threads.map((thread) =>
    addGroup(`${group.key}/${thread[0].tid}`, threadTitleOf(thread), "thread", thread),
  );
  return group;
}

/**
 * The two runs of a difference have no ids in common, only names.
 * @param {Track[]} members
 */
function comparedGroup(members) {
  const [{ program }] = members;
  const group = addGroup(program, program, "program", members);
  const names = groupsOf(members, ({ comm }) => comm);
  if (names.length === 1 && members[0].comm === program) return group;
  group.children = names.map((named) =>
    addGroup(`${program}/${named[0].comm}`, named[0].comm, "threads", named),
  );
  return group;
}

/** @param {Track[]} members */
function programGroup(members) {
  const [{ program }] = members;
  const processes = groupsOf(members, processOf);
  if (processes.length === 1) return processGroup(members);
  const group = addGroup(program, program, `${processes.length} processes`, members);
  group.children = processes.map(processGroup);
  return group;
}

/** @type {ThreadGroup} */
export const allThreads = {
  key: "",
  title: "All threads",
  kind: "",
  tracks,
  children: groupsOf(tracks, ({ program }) => program).map(
    profile.isDiff ? comparedGroup : programGroup,
  ),
};

/** The threads of one name, such as a pool's workers, unless they are a group already. */
function addNamedGroups() {
  const signatureOf = (/** @type {Track[]} */ members) => members.map(({ index }) => index).join();
  const known = new Set([...groupsByKey.values()].map((group) => signatureOf(group.tracks)));
  for (const named of groupsOf(tracks, ({ comm }) => comm)) {
    const [{ comm }] = named;
    if (!known.has(signatureOf(named))) addGroup(`*/${comm}`, comm, "threads of this name", named);
  }
}

addNamedGroups();
