-- The wording of each cause of idle time, for findings and diffs: alone, and before a name.
CREATE VIEW _idle_phrases AS
SELECT phrases.cause, phrases.phrase, phrases.before_name
FROM (
    VALUES
    ('compile', 'compiles', 'compiles or loads kernels, in '),
    ('transfer', 'transfers data', 'transfers data in '),
    ('sync', 'catches up after waiting for the device', 'catches up after it waited in '),
    ('allocation', 'gets or frees memory', 'gets or frees memory in '),
    ('annotation', 'is in annotations', 'is in the annotation '),
    ('operator', 'runs operators on the CPU', 'is in the operator '),
    ('profiler', 'works for the profiler', 'works for the profiler, in '),
    ('dispatch', 'launches work', 'launches work through '),
    ('host', 'is in untraced code', NULL),
    ('device', 'has already launched the next work', NULL)
) AS phrases (cause, phrase, before_name);
