-- The two lengths of time that tell a host's routine from a delay.

-- The usual time between a framework's calls, and for a launch to reach its device.
CREATE MACRO brief_ps() AS 250000000;

CREATE MACRO is_brief(time_ps) AS time_ps < brief_ps();

-- A gap this long is a pause, and no longer the cost of launching one kernel after another.
CREATE MACRO pause_ps() AS 1000000000;

CREATE MACRO is_pause(time_ps) AS time_ps >= pause_ps();
