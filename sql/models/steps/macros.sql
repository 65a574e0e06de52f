-- What a compilation's program and a launch's have in common.
CREATE MACRO program_letters(program) AS regexp_replace(program, '[\W_]', '', 'g');
