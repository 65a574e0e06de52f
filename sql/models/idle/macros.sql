-- The two lengths of time that tell a host's routine from a delay.

-- What a framework needs between two calls, and a launch to reach its device.
CREATE MACRO brief_ps() AS 250000000;

CREATE MACRO is_brief(time_ps) AS time_ps < brief_ps();

-- A device that waits this long for its next launch is not being fed one after another.
CREATE MACRO pause_ps() AS 1000000000;

CREATE MACRO is_pause(time_ps) AS time_ps >= pause_ps();
