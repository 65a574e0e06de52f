-- A program's name as letters and digits, which a compilation and a launch spell alike.
CREATE MACRO program_letters(program) AS regexp_replace(program, '[\W_]', '', 'g');
