<quartz overwrite-existing-jobs="false">
<calendar class-name="org.quartz.impl.calendar.HolidayCalendar"><name>c</name>
<base-calendar class-name="org.quartz.impl.calendar.WeeklyCalendar"/></calendar>
<job><job-detail><name>a</name><job-class>x.Report, Jobs</job-class><volatility>true</volatility></job-detail>
<trigger><cron><name>t</name><calendar-name>c</calendar-name><start-time>2027-03-01 09:00:00 PM</start-time>
<cron-expression>0 0 12 ? * 6L</cron-expression><time-zone>W. Europe Standard Time</time-zone></cron></trigger>
</job></quartz>
