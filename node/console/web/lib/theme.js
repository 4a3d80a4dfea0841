// Light or dark: as the system has it, unless the person has chosen the other.

const KEY = 'rove.theme';
const system = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? '';
}

export function switchTheme() {
  const next = (localStorage.getItem(KEY) ?? system()) === 'dark' ? 'light' : 'dark';
  if (next === system()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  applyTheme();
}
