export const DEFAULT_DATA_FOLDER = '.p8';
export const DEFAULT_DEFINITIONS_FOLDER = 'definitions';
export const DEFAULT_PORT = 8780;
