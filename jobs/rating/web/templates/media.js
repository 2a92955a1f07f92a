// Fetches a task's video or pictures, and keeps those of the next task ready.

import { request } from "./shared.js";

const SECONDS_TO_LOAD = 300;
const loading = new Map(); // by the task's id

async function fileOf(path) {
  const response = await request(path, null, SECONDS_TO_LOAD);
  return URL.createObjectURL(await response.blob());
}

async function fetchMedia(task) {
  const path = `tasks/${task.id}`;
  if (!task.video) {
    return { urls: await Promise.all(task.pictures.map((_, number) => fileOf(`${path}/pictures/${number}`))) };
  }
  const frameTimes = request(`${path}/frames`).then((response) => response.json());
  const [url, frames] = await Promise.all([fileOf(`${path}/video`), frameTimes]);
  return { urls: [url], frames };
}

export function load(task) {
  if (!loading.has(task.id)) {
    const media = fetchMedia(task);
    media.catch(() => loading.delete(task.id));
    loading.set(task.id, media);
  }
  return loading.get(task.id);
}

export function keepOnly(tasks) {
  for (const [id, media] of loading) {
    if (tasks.some((task) => task?.id === id)) continue;
    loading.delete(id);
    media.then(({ urls }) => urls.forEach(URL.revokeObjectURL)).catch(() => {});
  }
}
