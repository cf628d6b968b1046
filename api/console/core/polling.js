// Asking again and again.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Calls `step` after each pause, while the tab is in view, until the signal ends. */
export async function poll(ms, signal, step, onError = (_) => {}) {
  for (await pause(ms); !signal.aborted; await pause(ms)) {
    if (document.hidden) continue;
    try {
      await step();
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  }
}
