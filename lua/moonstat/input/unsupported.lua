-- The files of known tools that no plugin reads, and how to convert them.
local MAX_HEAD = 4096

-- What it is; a pattern for its head, or with `name` for its path; and what to do.
-- stylua: ignore
local FORMATS = {
  { "an Nsight Systems report", name = "%.nsys%-rep$", nil, "export it: nsys export --type sqlite FILE" },
  { "an Nsight Compute report", name = "%.ncu%-rep$", nil, "export it: ncu --import FILE --csv" },
  { "a sysstat archive", "^\x96\xD5\x75\x21", "export it: sadf -d FILE" },
  { "asv's console output", "%[ *%d+%.%d%d%%%] ··· ", "name its folder of results, .asv/results" },
  { "a table with no header", "^" .. (" *[%d.]+[ \t]+%d[%d. \teE+-]*\n"):rep(2), "name its columns in a first line, such as '# threads time_ms'" },
  { "a Gatling log", "^RUN\t[^\n]*\n[UR][SE][EQ][RU]", "use js/stats.json from its report" },
  { "JMeter's XML", "<testResults version=", "record with jmeter.save.saveservice.output_format=csv" },
  { "an HdrHistogram log", "^#%[.-Histogram log format", "print its percentiles with HistogramLogProcessor -csv" },
  { "a spreadsheet", "^PK\3\4.*%[Content_Types%]%.xml", "save the sheet as CSV" },
  { "a spreadsheet", "^PK\3\4.*opendocument%.spreadsheet", "save the sheet as CSV" },
  { "a spreadsheet", "^\xD0\xCF\x11\xE0", "save the sheet as CSV" },
  { "a zip archive", "^PK\3\4", "unpack it, and name the folder" },
  { "compressed with xz", "^\xFD7zXZ", "pipe it in: xz -dc FILE | moonstat read -" },
  { "compressed with bzip2", "^BZh%d1AY&SY", "pipe it in: bzip2 -dc FILE | moonstat read -" },
  { "a Parquet file", "^PAR1", "convert it: duckdb -csv -c \"FROM 'FILE'\"" },
  { "an HDF5 file", "^\x89HDF", "write the table as CSV, as with pandas' to_csv" },
  { "a NumPy array", "^\x93NUMPY", "write it as CSV, with numpy.savetxt" },
  { "a Python pickle", "^\x80[\2-\5]", "write the table as CSV, as with pandas' to_csv" },
}

---Raises if a file is of one of those formats.
---@param source moonstat.Source
return function(source)
  local head = source.head:sub(1, MAX_HEAD)
  for _, format in ipairs(FORMATS) do
    local is_named = format.name and source.path:find(format.name) and head:find "[\0-\8]"
    if is_named or format[2] and head:find(format[2]) then
      source:fail(nil, ("this is %s, which moonstat does not read"):format(format[1]), format[3])
    end
  end
end
