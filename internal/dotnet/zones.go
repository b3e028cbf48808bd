package dotnet

import (
	"strings"
	"sync"
)

// ZoneName returns the IANA name of a Windows time zone, or "" if it is not one of the usual ones.
func ZoneName(id string) string { return zones()[strings.TrimSuffix(id, " Standard Time")] }

// zones has the IANA names of the usual Windows time zones, from west to east, by their IDs without the ending "Standard Time".
var zones = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"Dateline": "Etc/GMT+12", "UTC-11": "Etc/GMT+11", "Aleutian": "America/Adak", "Hawaiian": "Pacific/Honolulu",
		"Alaskan": "America/Anchorage", "UTC-09": "Etc/GMT+9", "UTC-08": "Etc/GMT+8", "Pacific": "America/Los_Angeles",
		"Pacific Standard Time (Mexico)": "America/Tijuana", "US Mountain": "America/Phoenix", "Mountain": "America/Denver",
		"Mountain Standard Time (Mexico)": "America/Mazatlan", "Central America": "America/Guatemala", "Central": "America/Chicago",
		"Central Standard Time (Mexico)": "America/Mexico_City", "Canada Central": "America/Regina", "SA Pacific": "America/Bogota",
		"Eastern": "America/New_York", "Eastern Standard Time (Mexico)": "America/Cancun", "US Eastern": "America/Indiana/Indianapolis",
		"Atlantic": "America/Halifax", "Venezuela": "America/Caracas", "Paraguay": "America/Asuncion", "SA Western": "America/La_Paz",
		"Pacific SA": "America/Santiago", "Newfoundland": "America/St_Johns", "E. South America": "America/Sao_Paulo",
		"SA Eastern": "America/Cayenne", "Argentina": "America/Argentina/Buenos_Aires", "Montevideo": "America/Montevideo", "UTC-02": "Etc/GMT+2",
		"Azores": "Atlantic/Azores", "Cape Verde": "Atlantic/Cape_Verde", "GMT": "Europe/London", "Greenwich": "Atlantic/Reykjavik",
		"Morocco": "Africa/Casablanca", "W. Europe": "Europe/Berlin", "Central Europe": "Europe/Budapest", "Romance": "Europe/Paris",
		"Central European": "Europe/Warsaw", "W. Central Africa": "Africa/Lagos", "GTB": "Europe/Bucharest", "Middle East": "Asia/Beirut",
		"Egypt": "Africa/Cairo", "E. Europe": "Europe/Chisinau", "South Africa": "Africa/Johannesburg", "FLE": "Europe/Helsinki",
		"Israel": "Asia/Jerusalem", "Kaliningrad": "Europe/Kaliningrad", "Jordan": "Asia/Amman", "Arabic": "Asia/Baghdad",
		"Turkey": "Europe/Istanbul", "Arab": "Asia/Riyadh", "Belarus": "Europe/Minsk", "Russian": "Europe/Moscow", "E. Africa": "Africa/Nairobi",
		"Iran": "Asia/Tehran", "Arabian": "Asia/Dubai", "Azerbaijan": "Asia/Baku", "Mauritius": "Indian/Mauritius", "Georgian": "Asia/Tbilisi",
		"Caucasus": "Asia/Yerevan", "Afghanistan": "Asia/Kabul", "West Asia": "Asia/Tashkent", "Ekaterinburg": "Asia/Yekaterinburg",
		"Pakistan": "Asia/Karachi", "India": "Asia/Kolkata", "Sri Lanka": "Asia/Colombo", "Nepal": "Asia/Kathmandu", "Bangladesh": "Asia/Dhaka",
		"Myanmar": "Asia/Yangon", "SE Asia": "Asia/Bangkok", "China": "Asia/Shanghai", "Singapore": "Asia/Singapore",
		"W. Australia": "Australia/Perth", "Taipei": "Asia/Taipei", "Tokyo": "Asia/Tokyo", "Korea": "Asia/Seoul",
		"Cen. Australia": "Australia/Adelaide", "AUS Central": "Australia/Darwin", "E. Australia": "Australia/Brisbane",
		"AUS Eastern": "Australia/Sydney", "West Pacific": "Pacific/Port_Moresby", "Tasmania": "Australia/Hobart",
		"Vladivostok": "Asia/Vladivostok", "Central Pacific": "Pacific/Guadalcanal", "New Zealand": "Pacific/Auckland", "UTC+12": "Etc/GMT-12",
		"Fiji": "Pacific/Fiji", "UTC+13": "Etc/GMT-13", "Tonga": "Pacific/Tongatapu", "Samoa": "Pacific/Apia",
	}
})
